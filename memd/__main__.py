from memd.cli import main

main(prog_name="memd")
