"""The failures that bagrisk reports in one message, without a traceback."""


class InputError(ValueError):
    """A spec, flag or file that cannot be used. Exit status 2."""


class SettingError(InputError):
    """A setting that does not fit the others. The study adds where it was written."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(setting, problem)
        self.setting = setting
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.setting}: {self.problem}"


class RunError(RuntimeError):
    """A run that failed on valid input. Exit status 3."""
