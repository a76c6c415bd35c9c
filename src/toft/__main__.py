import sys

from toft.cli.main import start

if __name__ == "__main__":
    sys.exit(start())
