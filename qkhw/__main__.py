from qkhw.cli import main

main()
