package inflight

// Counter counts bytes that outlive their call, and cannot be refused. Unlike a Claim, it is safe
// for concurrent use. A nil counter counts nothing.
type Counter struct {
	budget     *Budget
	tenantHeld *int
	bytes      int
}

// NewCounter gives a counter of the same tenant's, or nil if the claim is nobody's.
func (c *Claim) NewCounter() *Counter {
	if c == nil || c.budget == nil {
		return nil
	}
	return &Counter{budget: c.budget, tenantHeld: c.tenantHeld}
}

// Add takes bytes, or gives them back if they are negative.
func (c *Counter) Add(bytes int) {
	if c == nil {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.budget.add(c.tenantHeld, bytes)
	c.bytes += bytes
}

// Release gives everything back.
func (c *Counter) Release() {
	if c == nil {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.budget.add(c.tenantHeld, -c.bytes)
	c.bytes = 0
}
