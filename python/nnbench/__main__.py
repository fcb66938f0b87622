"""The `nnbench` command of an installed package."""

import os
import sys

from nnbench._command import command_environment, find_command


def main() -> None:
    # Python kernels run in the environment that nnbench was installed in, even if it is not activated.
    environment = {"NNBENCH_PYTHON": sys.executable} | command_environment()
    name = "nnbench" if __name__ == "__main__" else sys.argv[0]
    os.execve(find_command(), [name, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
