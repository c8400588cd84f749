from fieldmark.cli.app import main

main()
