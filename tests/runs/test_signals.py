import signal

import pytest

from gpulife.runs import signals


def test_a_stop_waits_only_while_deferred_and_only_for_one_ctrl_c(monkeypatch):
    monkeypatch.setattr(signals, "_ECHO_SECONDS", -1)
    handler, requests = signal.getsignal(signal.SIGINT), signals.Signals()
    with requests.installed():
        with requests.deferred():
            signal.raise_signal(signal.SIGINT)
            assert requests.stop == signal.SIGINT
            with pytest.raises(signals.Signalled, match="interrupted again"):
                signal.raise_signal(signal.SIGINT)
        with pytest.raises(signals.Signalled, match="stopped by SIGTERM"):
            signal.raise_signal(signal.SIGTERM)
    assert signal.getsignal(signal.SIGINT) == handler
