from quadwatch.cli.app import main

if __name__ == "__main__":
    main(prog_name="quadwatch")
