package evidence

import (
	"reflect"
	"sync"
)

// Remember works a value of some type out from a host once, for the many parsers that need it.
func Remember[T any](host *Host, work func(*Host) T) T {
	once, _ := host.remembered.LoadOrStore(reflect.TypeFor[T](), sync.OnceValue(func() T { return work(host) }))
	return once.(func() T)()
}
