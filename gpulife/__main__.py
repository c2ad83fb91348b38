from gpulife.cli import main

main()
