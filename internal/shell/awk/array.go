package awk

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

type array struct {
	elements map[string]*element
	// added counts all that were ever added, and peak the most at once, since a map never shrinks.
	added, peak int
}

type element struct {
	cell
	key    string
	serial int
}

func (m *machine) arrayIn(c *cell) *array {
	switch {
	case c.array != nil:
	case c.kind != unsetKind:
		fail("a scalar is used as an array")
	case c.caller != nil:
		c.array = m.arrayIn(c.caller)
	default:
		m.Spend(100)
		c.array = &array{}
	}
	return c.array
}

func (m *machine) find(a *array, key string) *element {
	// A large map misses the cache.
	m.Spend(25 + min(a.peak/256, 150) + len(key)/4)
	return a.elements[key]
}

// element finds or adds one.
func (m *machine) element(a *array, key string) *cell {
	if found := m.find(a, key); found != nil {
		return &found.cell
	}
	m.Spend(250 + len(key)/2)
	m.use(len(key))
	if len(a.elements) == a.peak {
		m.use(elementBytes)
		a.peak++
	}
	if a.elements == nil {
		a.elements = map[string]*element{}
	}
	added := &element{key: strings.Clone(key), serial: a.added}
	a.elements[added.key] = added
	a.added++
	return &added.cell
}

func (m *machine) remove(a *array, key string) {
	if found := m.find(a, key); found != nil {
		m.use(-len(key) - len(found.text))
		delete(a.elements, key)
	}
}

func (m *machine) clear(a *array) {
	m.Spend(20 * a.peak)
	for key, each := range a.elements {
		m.use(-len(key) - len(each.text))
	}
	m.use(-elementBytes * a.peak)
	*a = array{}
}

// fill makes an array hold the values, from index 1.
func (m *machine) fill(a *array, count int, item func(int) value) value {
	m.clear(a)
	for i := range count {
		m.store(m.element(a, strconv.Itoa(i+1)), item(i))
	}
	return integer(count)
}

// ordered gives the elements in an order that PROCINFO["sorted_in"] can name.
func (m *machine) ordered(a *array, order string) []*element {
	m.Spend(200 + a.peak*(100+25*bits.Len(uint(a.peak))))
	m.pin(elementBytes * len(a.elements) / 2)
	elements := slices.SortedFunc(maps.Values(a.elements), func(x, y *element) int { return x.serial - y.serial })
	for _, each := range elements {
		m.allocate(len(each.key))
	}
	if order == "" || order == "@unsorted" {
		return m.inDefaultOrder(elements)
	}
	by, descending := strings.CutSuffix(order, "_desc")
	compare := m.comparison(strings.TrimSuffix(by, "_asc"))
	slices.SortFunc(elements, func(x, y *element) int { return cmp.Or(compare(x, y), m.compareText(x.key, y.key)) })
	if descending {
		slices.Reverse(elements)
	}
	return elements
}

func (m *machine) comparison(by string) func(x, y *element) int {
	byText := func(x, y *element) int { return m.compareText(m.text(x.value), m.text(y.value)) }
	switch by {
	case "@ind_str":
		return func(x, y *element) int { return m.compareText(x.key, y.key) }
	case "@ind_num":
		return func(x, y *element) int { return cmp.Compare(m.number(str(x.key)), m.number(str(y.key))) }
	case "@val_str":
		return byText
	case "@val_num":
		return func(x, y *element) int {
			return cmp.Or(cmp.Compare(m.number(x.value), m.number(y.value)), byText(x, y))
		}
	case "@val_type":
		return func(x, y *element) int {
			a, aIsNumber := m.numeric(x.value)
			b, bIsNumber := m.numeric(y.value)
			switch {
			case aIsNumber && bIsNumber:
				return cmp.Compare(a, b)
			case aIsNumber:
				return -1
			case bIsNumber:
				return 1
			}
			return byText(x, y)
		}
	}
	fail("the order %.40q is not supported; use one such as @ind_str_asc or @val_num_desc", by)
	return nil
}

// inDefaultOrder is gawk's order, for most arrays from which nothing was deleted. If the first key
// was a count, then the counts come last and ascend.
func (m *machine) inDefaultOrder(elements []*element) []*element {
	if len(elements) == 0 || !isCount(elements[0].key) {
		return m.inHashOrder(elements)
	}
	var counts, others []*element
	for _, each := range elements {
		if isCount(each.key) {
			counts = append(counts, each)
		} else {
			others = append(others, each)
		}
	}
	slices.SortFunc(counts, func(x, y *element) int {
		return cmp.Or(len(x.key)-len(y.key), strings.Compare(x.key, y.key))
	})
	return append(m.inHashOrder(others), counts...)
}

func isCount(key string) bool {
	if key == "" || len(key) > 10 || skipDigits(key, 0) < len(key) {
		return false
	}
	count, _ := strconv.ParseInt(key, 10, 64)
	return count < 1<<31 && (key[0] != '0' || key == "0")
}

// inHashOrder lists a chained hash table that grows through these sizes at three keys to a chain.
// A key goes to the front of its chain, when it is added and when the table grows.
func (m *machine) inHashOrder(elements []*element) []*element {
	type hashed struct {
		*element
		chain uint32
	}
	var table []hashed
	for _, size := range []uint32{13, 127, 1021, 8191, 131071, 1048573} {
		count := min(len(elements), 3*int(size)-1)
		for _, each := range elements[len(table):count] {
			table = append(table, hashed{element: each})
		}
		for i, each := range table {
			m.Spend(40*bits.Len(uint(count)) + 2*len(each.key))
			table[i].chain = sdbmHash(each.key) % size
		}
		slices.Reverse(table)
		slices.SortStableFunc(table, func(x, y hashed) int { return cmp.Compare(x.chain, y.chain) })
		if count == len(elements) {
			break
		}
	}
	for i, each := range table {
		elements[i] = each.element
	}
	return elements
}

func sdbmHash(key string) (hash uint32) {
	for i := range len(key) {
		hash = hash*65599 + uint32(int8(key[i])) // C's char is signed
	}
	return hash
}
