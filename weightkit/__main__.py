"""``python -m weightkit``, for where the command is not on the path."""

from weightkit.cli import app

if __name__ == "__main__":
    app(prog_name="weightkit")
