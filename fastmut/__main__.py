import gc

from fastmut.cli.main import main


def run() -> None:
    """The command as a process of its own."""
    # Imports leave many lasting objects. Searching them for cycles, above all at exit, takes over a second.
    gc.set_threshold(50_000)
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
