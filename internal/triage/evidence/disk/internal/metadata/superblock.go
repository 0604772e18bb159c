package metadata

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// Text returns a field that is padded with NULs.
func Text(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

// UUID spells the field's first 16 bytes. Like blkid, it takes zeros for none.
func UUID(field []byte) string {
	id := uuid.UUID(field)
	if id == uuid.Nil {
		return ""
	}
	return id.String()
}

// FeatureNames lists the set bits, by name where there is one.
func FeatureNames(set uint32, names map[uint32]string) string {
	var list []string
	for bit := uint32(1); bit != 0; bit <<= 1 {
		if set&bit == 0 {
			continue
		}
		name, known := names[bit]
		if !known {
			name = fmt.Sprintf("unknown feature %#x", bit)
		}
		list = append(list, name)
	}
	return strings.Join(list, ", ")
}
