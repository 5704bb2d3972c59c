from visword.cli import run

run()
