"""The exceptions that Stratagem raises on purpose. All of them survive pickling."""


class StratagemError(Exception):
    """The base of all our exceptions."""


class InputError(StratagemError):
    """Something that the user gave us is wrong: a file, an option or a path."""


class PDDLError(InputError):
    """A domain, problem or plan is malformed."""


class UnsupportedError(PDDLError):
    """The PDDL is well formed, but uses a feature outside classical planning."""


class ModelError(InputError):
    """A model file is damaged, or the model was learned for another domain."""


class LimitError(StratagemError):
    """A budget ran out. Planning turns this into the status of its result."""


class OutOfTimeError(LimitError):
    """The time limit passed, or the work was cancelled."""


class OutOfMemoryError(LimitError):
    """The memory limit was reached."""
