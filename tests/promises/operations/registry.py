"""How an operation is declared, and which resources suit most of them."""

OPERATIONS = []


def operation(weight, moves_jobs=False):
    """`weight` is how often it is chosen. One that `moves_jobs` can only happen in memory."""

    def register(function):
        function.weight, function.moves_jobs = weight, moves_jobs
        OPERATIONS.append(function)
        return function

    return register


def has_state(resource):
    return resource.state_path is not None


def is_idle(resource):
    return has_state(resource) and resource.shown["run"] is None
