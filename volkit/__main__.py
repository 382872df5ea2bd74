from volkit.cli.main import main

main()
