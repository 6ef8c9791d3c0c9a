from matchrun.cli.main import main

main()
