"""Proves that a write goes to a slot of its list that is still empty.

That holds if every earlier write went to a lower index, or every one to a higher. The proof follows
the list back to where it was made. Through a loop it goes by induction, on the counter that the
loop carries beside the list.
"""

from resolver_gen.flex.graph import Node, Value
from resolver_gen.flex.lists.flow import Flow, Offset
from resolver_gen.flex.lists.groups import RESERVE, RESIZE, SET

_MOST_CLAIMS = 10_000


def each_goes_to_a_fresh_slot(writes: list[Node], flow: Flow) -> bool:
    return all(node.op == SET for node in writes) and any(
        _all_come_before([(w.inputs[0], flow.as_offset(w.inputs[1])) for w in writes], flow, step)
        for step in (1, -1)
    )


def _all_come_before(claims: list[tuple[Value, Offset]], flow: Flow, step: int) -> bool:
    """Prove of each list that what was written to it lies before an index."""
    assumed = {*claims}
    for held, index in claims:
        premises = _premises(held, index, flow, step)
        if premises is None or len(claims) > _MOST_CLAIMS:
            return False
        claims += (new := [claim for claim in premises if claim not in assumed])
        assumed.update(new)
    return True


def _premises(
    held: Value, index: Offset, flow: Flow, step: int
) -> list[tuple[Value, Offset]] | None:
    """Return the claims from which one follows, or None if no such are known."""
    base, offset = index
    node = flow.producer.get(held)
    if node and node.op == RESERVE:
        return []
    if node and node.op == RESIZE:
        return [(node.inputs[0], index)]
    if node and node.op == SET:  # What lies before that write is a claim of its own.
        earlier_base, earlier = flow.as_offset(node.inputs[1])
        return [] if earlier_base is base and step * earlier < step * offset else None
    loop = node or (flow.parameter[held][0] if held in flow.parameter else None)
    if not loop or not loop.callees:
        return None
    if loop.op == "IF":
        return _through_a_branch(held, index, loop, flow)
    body = loop.callees[1]
    carried = loop.outputs if node else body.inputs
    if held not in carried or base not in carried:
        return None
    assert base
    position, counter = carried.index(held), carried.index(base)
    return [
        (values[position], _shifted(values[counter], offset, flow))
        for values in (loop.inputs, body.outputs)
    ]


def _through_a_branch(
    held: Value, index: Offset, branch: Node, flow: Flow
) -> list[tuple[Value, Offset]] | None:
    base, offset = index
    if held not in branch.outputs:  # It is an input of one side.
        passed = base and flow.argument(base)
        if base and not passed:
            return None
        outer = _shifted(passed, offset, flow) if passed else index
        return [(branch.inputs[1 + flow.parameter[held][1]], outer)]
    premises = []
    for side in branch.callees:
        if base is None:
            inner = index
        elif base in branch.outputs:
            inner = _shifted(side.outputs[branch.outputs.index(base)], offset, flow)
        elif base in branch.inputs[1:]:
            inner = side.inputs[branch.inputs[1:].index(base)], offset
        else:
            return None
        premises.append((side.outputs[branch.outputs.index(held)], inner))
    return premises


def _shifted(value: Value, by: int, flow: Flow) -> Offset:
    base, offset = flow.as_offset(value)
    return base, offset + by
