package sigma

import (
	"errors"
	"fmt"
	"strings"
)

// Limits on one condition.
const maxNesting, maxWords = 64, 2000

// conditionParser reads "a and not (b or 1 of c*)". From the weakest, the operators are or, and, not, of.
type conditionParser struct {
	*compiler
	words []string
	depth int
}

var spacedBrackets = strings.NewReplacer("(", " ( ", ")", " ) ")

func (c *compiler) parseCondition(text string) (node, error) {
	if strings.Contains(text, "|") {
		return nil, errors.New("an aggregation after | asks for correlation, which is not supported")
	}
	p := &conditionParser{compiler: c, words: strings.Fields(spacedBrackets.Replace(text))}
	if len(p.words) > maxWords {
		return nil, fmt.Errorf("it has over %d words", maxWords)
	}
	parsed, err := p.or()
	if err == nil && len(p.words) > 0 {
		err = fmt.Errorf("%q is out of place", p.words[0])
	}
	return parsed, err
}

func (p *conditionParser) take(word string) bool {
	found := len(p.words) > 0 && strings.EqualFold(p.words[0], word)
	if found {
		p.words = p.words[1:]
	}
	return found
}

func (p *conditionParser) next() (string, error) {
	if len(p.words) == 0 {
		return "", errors.New("it ends too early")
	}
	word := p.words[0]
	p.words = p.words[1:]
	return word, nil
}

func (p *conditionParser) or() (node, error) {
	operands, err := p.joinedBy("or", p.and)
	return anyOf(operands), err
}

func (p *conditionParser) and() (node, error) {
	operands, err := p.joinedBy("and", p.operand)
	return allOf(operands), err
}

func (p *conditionParser) joinedBy(operator string, operand func() (node, error)) (operands []node, err error) {
	for more := true; more; more = p.take(operator) {
		parsed, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, parsed)
	}
	return operands, nil
}

func (p *conditionParser) operand() (node, error) {
	if p.depth++; p.depth > maxNesting {
		return nil, fmt.Errorf("it is nested over %d deep", maxNesting)
	}
	defer func() { p.depth-- }()
	if p.take("not") {
		inner, err := p.operand()
		return not{inner}, err
	}
	if p.take("(") {
		inner, err := p.or()
		if err == nil && !p.take(")") {
			err = errors.New("a bracket is not closed")
		}
		return inner, err
	}
	word, err := p.next()
	if err != nil {
		return nil, err
	}
	if p.take("of") {
		return p.quantified(strings.ToLower(word))
	}
	found, err := p.named(word, func(name string) bool { return name == word })
	return anyOf(found), err
}

func (p *conditionParser) quantified(quantity string) (node, error) {
	pattern, err := p.next()
	if err != nil {
		return nil, err
	}
	wanted := starred(strings.Split(pattern, "*")).match
	if pattern == "them" {
		wanted = func(name string) bool { return !strings.HasPrefix(name, "_") }
	}
	found, err := p.named(pattern, wanted)
	switch quantity {
	case "1", "any":
		return anyOf(found), err
	case "all":
		return allOf(found), err
	}
	return nil, fmt.Errorf("%q is not supported; Sigma has \"1 of\" and \"all of\"", quantity+" of")
}

func (p *conditionParser) named(word string, wanted func(name string) bool) (found []node, err error) {
	work := len(p.searches)
	for _, search := range p.searches {
		if wanted(search.name) {
			found = append(found, search.node)
			work += search.work
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no search is named %s", word)
	}
	return found, p.spend(work)
}
