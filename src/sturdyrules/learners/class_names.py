"""Matching settings by class name to the numbers that a meta-estimator puts in the names' place.

Voting, bagging, stacking and `cross_val_predict` of probabilities replace the classes by 0, 1, 2
and so on, in the sorted order of the names, and do not pass the names on. So the names can be
restored only from settings that mention them all.
"""

from collections.abc import Mapping
from typing import Any

from sturdyrules.models.costs import class_spellings
from sturdyrules.tables.names import as_text
from sturdyrules.tables.schema import UNNAMED_TARGET, Target

NAME_EVERY_CLASS = (
    "Inside this meta-estimator the classes are numbered, so the settings have to name every "
    'class. Add the others, as {"name": {}} in costs or as {"name": 1} in class_weight.'
)


def named_classes(costs: Any, class_weight: Any) -> set[Any]:
    """Collect the classes that the settings mention. Malformed ones are refused elsewhere."""
    rows = costs.values() if isinstance(costs, Mapping) else ()
    return {name for by in (costs, *rows, class_weight) if isinstance(by, Mapping) for name in by}


def looks_numbered(target: Target, names: set[Any]) -> bool:
    """Tell whether the classes are an unnamed array's 0, 1, 2..., and `names` has other ones."""
    numbers = all(type(label) is int and label >= 0 for label in target.classes)
    if not names or not numbers or target.name != UNNAMED_TARGET:
        return False
    classes = class_spellings(target)
    return any(classes.code(as_text(name)) < 0 for name in names)


def sorted_names(target: Target, names: set[Any]) -> Target | None:
    """Return the classes that the numbers stand for, or None if there are too few names.

    There may be more names than numbers, since a fold or a bootstrap sample may lack a class.
    """
    one_kind = len({isinstance(name, str) for name in names}) == 1
    enough = len(names) > int(target.classes[-1])
    return Target(target.name, tuple(sorted(names))) if one_kind and enough else None


def assumption(named: Target | None, has_costs: bool) -> str:
    """Word the warning that shows which name each number was matched to.

    The match is a guess: the numbers could be the user's own, and in another order.
    """
    message = "The classes are numbers, as a meta-estimator makes them"
    if named:
        pairs = [f'{number} is "{name}"' for number, name in enumerate(named.classes[:5])]
        message += f", and are taken in the order of their names: {', '.join(pairs)}"
    if has_costs:
        message += (
            ". Costs do not change probabilities. To apply them to bagging or soft voting, which "
            "average probabilities, wrap the ensemble in FixedThresholdClassifier"
        )
    return f"{message}."
