"""What runs in the pool's processes. They import this module, so it stays clear of the store."""

from closs.core.arrays import Floats
from closs.operations.reply import to_json
from closs.operations.simulate import Plan, finish, run_chunk


def result(plan: Plan, total: Floats) -> bytes:
    return to_json(finish(plan, total))


def only_chunk(plan: Plan) -> bytes:
    return result(plan, run_chunk(plan, 0))
