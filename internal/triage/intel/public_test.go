package intel

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPublicServicesAreMatchedByWholeLabels(t *testing.T) {
	for _, host := range []string{"github.com", "Gist.GitHub.com.", "security.debian.org", "ifconfig.me", "s3.amazonaws.com", "8.8.8.8"} {
		assert.True(t, IsPublicService(host), host)
	}
	for _, host := range []string{"", "notgithub.com", "github.com.drop.example", "18.8.8.8", "loot.s3.amazonaws.com", "a.b.storage.googleapis.com"} {
		assert.False(t, IsPublicService(host), host)
	}
}
