"""Makes events that match a rule, or nearly do, from pySigma's own reading of it."""

from collections import defaultdict
from re import _parser as regex

from sigma import conditions, types

TEXT = "_text"
FILLERS = ["", "", " ", "x", " -v ", "/a/", "é", "%", "_", "\\"]


def events_for(rule, count, dice):
    for n in range(count):
        wanted = defaultdict(list)
        satisfy(dice.choice(rule.detection.parsed_condition).parsed, wanted, dice)
        fields = {name: join(values, dice) for name, values in wanted.items()}
        if n % 2 and fields:
            spoil(fields, dice)
        yield fields


def satisfy(node, wanted, dice):
    """Notes the values that make a condition true. Now and then it meets an exclusion too."""
    if isinstance(node, conditions.ConditionAND):
        for part in node.args:
            satisfy(part, wanted, dice)
    elif isinstance(node, conditions.ConditionOR):
        satisfy(dice.choice(node.args), wanted, dice)
    elif isinstance(node, conditions.ConditionNOT):
        if dice.random() < 0.3:
            satisfy(node.args[0], wanted, dice)
    elif isinstance(node.value, types.SigmaFieldReference):
        wanted[node.field].append((False, "Same", False))
        wanted[node.value.field].append((False, "same", False))
    elif not isinstance(node.value, types.SigmaNull):
        open_start, text, open_end = example(node.value, dice)
        if isinstance(node, conditions.ConditionValueExpression):
            wanted[TEXT].append((True, text, True))
        else:
            wanted[node.field].append((open_start, text, open_end))


def example(value, dice):
    """Gives a text that a value matches, and whether more may come before and after it."""
    if isinstance(value, types.SigmaExpansion):
        return example(dice.choice(value.values), dice)
    if isinstance(value, types.SigmaRegularExpression):
        return True, from_regex(regex.parse(str(value.regexp)), dice), True
    if isinstance(value, types.SigmaCIDRExpression):
        return False, str(dice.choice([value.network[0], value.network[-1], value.network[-1] + 1])), False
    if isinstance(value, types.SigmaCompareExpression):
        return False, str(value.number.number + dice.choice([-1, 0, 1])), False
    if not isinstance(value, types.SigmaString):
        return False, str(value).lower(), False
    star = types.SpecialChars.WILDCARD_MULTI
    text = "".join(
        part if isinstance(part, str) else dice.choice(FILLERS if part == star else "qé") for part in value.s
    )
    return value.startswith(star), text, value.endswith(star)


def from_regex(parsed, dice):
    text = ""
    for kind, argument in parsed:
        if kind == regex.LITERAL:
            text += chr(argument)
        elif kind == regex.RANGE:
            text += chr(dice.randint(*argument))
        elif kind == regex.CATEGORY:
            text += " " if argument == regex.CATEGORY_SPACE else "7"
        elif kind == regex.IN and argument[0][0] != regex.NEGATE:
            text += from_regex([dice.choice(argument)], dice)
        elif kind == regex.BRANCH:
            text += from_regex(dice.choice(argument[1]), dice)
        elif kind == regex.SUBPATTERN:
            text += from_regex(argument[3], dice)
        elif kind in (regex.MAX_REPEAT, regex.MIN_REPEAT):
            least, most, inner = argument
            text += "".join(from_regex(inner, dice) for _ in range(min(most, least + dice.randrange(2))))
        elif kind != regex.AT:
            text += "k"
    return text


def join(values, dice):
    whole = [text for open_start, text, open_end in values if not open_start and not open_end]
    if whole:
        return dice.choice(whole)
    return "".join(text for _, text, _ in sorted(values, key=lambda value: (value[0], not value[2])))


def spoil(fields, dice):
    name = dice.choice(sorted(fields))
    text = fields.pop(name)
    at = dice.randrange(len(text) + 1)
    swapped = "".join(letter.swapcase() if letter.isascii() else letter for letter in text)
    changed = [text[:at] + text[at + 1 :], text[:at] + "z" + text[at:], "z" + text, text + "z", swapped, "", None]
    if (choice := dice.choice(changed)) is not None:
        fields[name] = choice
