package worldgen_test

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"path"
	"reflect"
	"strings"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/worldgen"
)

// spelled gives the values as JSON in which a nil list and an empty one are the same.
func spelled(t *testing.T, values ...any) string {
	text, err := json.Marshal(values)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "null", "[]")
}

func requireSameWorld(t *testing.T, want, got *worldgen.World) {
	require.Equal(t, want.Host.Files(), got.Host.Files())
	require.Equal(t, spelled(t, want.Truth, want.Leads, want.Clues, want.Brief, want.Seed), spelled(t, got.Truth, got.Leads, got.Clues, got.Brief, got.Seed))
	require.Same(t, want.Task, got.Task)
}

func TestAPackedWorldIsTheSameWorldInFarLessMemory(t *testing.T) {
	for _, task := range worldgen.Tasks() {
		world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: 3})
		require.NoError(t, err)
		packed := world.Pack()
		requireSameWorld(t, world, packed.Unpack())
		assert.Equal(t, world.Digest(), packed.Unpack().Digest())
		assert.Empty(t, packed.UnpackWithoutTruth().Truth.Facts)
		if strings.HasSuffix(task.Name, "_hard") {
			assert.Less(t, 5*packed.Footprint(), world.Footprint(), task)
		}
	}
}

// Random values reach every field, so this fails for one that is added later and not packed.
func TestPackingKeepsEveryField(t *testing.T) {
	dice := rand.New(rand.NewSource(1))
	fill := func(into any) {
		value, ok := quick.Value(reflect.TypeOf(into).Elem(), dice)
		require.True(t, ok)
		reflect.ValueOf(into).Elem().Set(value)
	}
	for range 20 {
		world := &worldgen.World{Task: worldgen.Tasks()[0], Seed: dice.Int63()}
		var files []worldgen.File
		for _, part := range []any{&world.Truth, &world.Leads, &world.Clues, &world.Brief, &files} {
			fill(part)
		}
		for i := range files {
			files[i].Path = fmt.Sprint("/", i%3, "/", i)
		}
		var err error
		world.Host, err = worldgen.NewHost(files)
		require.NoError(t, err)
		requireSameWorld(t, world, world.Pack().Unpack())
	}
}

func TestAFoldersChildrenAreTheFilesWhoseParentItIs(t *testing.T) {
	var files []worldgen.File
	for _, name := range []string{"/a/b/c", "/a/b.d/e", "/a/b-", "/a/b0", "/a.b", "/a0/x", "/a/b/c.d/e/f", "/z"} {
		files = append(files, worldgen.File{Path: name, Mode: worldgen.Regular})
	}
	whole, err := worldgen.NewHost(files)
	require.NoError(t, err)
	for _, host := range []*worldgen.Host{whole, (&worldgen.World{Host: whole}).Pack().Unpack().Host} {
		for _, folder := range whole.Files() {
			var want, got []string
			for _, f := range whole.Files()[1:] {
				if path.Dir(f.Path) == folder.Path {
					want = append(want, f.Path)
				}
			}
			entry, found := host.LstatEntry(folder.Path)
			require.True(t, found)
			for _, child := range entry.Children() {
				got = append(got, child.Path())
			}
			assert.Equal(t, want, got, folder.Path)
		}
	}
}
