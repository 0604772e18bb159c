package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	defaultTask = "noisy_entry@1"
	defaultSeed = 42
)

// nameWorld checks a caller's choice of world and fills in the defaults.
func (c *worldCache) nameWorld(ref *pb.WorldRef) (store.World, *worldgen.Task, error) {
	task, err := c.tasks.Find(cmp.Or(ref.Task, defaultTask))
	if err != nil {
		return store.World{}, nil, invalid(err)
	}
	id := worldgen.ID{Task: task, Split: cmp.Or(worldgen.Split(ref.Split), worldgen.Train), Seed: defaultSeed}
	if ref.Seed != nil {
		id.Seed = *ref.Seed
	}
	var settingsErr error
	id.Curriculum, err = worldgen.NewCurriculumExcluding(ref.Techniques, ref.ExcludeTechniques)
	id.Settings, settingsErr = settingsFromProto(ref.Settings)
	if err := cmp.Or(err, settingsErr, id.Validate()); err != nil {
		return store.World{}, nil, invalid(err)
	}
	return store.World{Task: task.String(), Split: id.Split, Seed: id.Seed, Curriculum: id.Curriculum, Settings: id.Settings}, task, nil
}

// keyedWorld names a world in full.
type keyedWorld struct {
	store.World
	key string
}

// idOf fails if this server lacks the task that a stored episode names.
func (c *worldCache) idOf(name keyedWorld) (worldgen.ID, error) {
	task, err := c.tasks.Find(name.Task)
	if err != nil {
		return worldgen.ID{}, errAnotherWorld
	}
	return worldgen.ID{Task: task, Split: name.Split, Seed: name.Seed, Curriculum: name.Curriculum, Settings: name.Settings, Key: name.key}, nil
}

func (c *caller) nameOf(record *store.Episode) keyedWorld {
	if record.Slot != nil {
		return keyedWorld{record.World, record.Slot.WorldKey}
	}
	return keyedWorld{record.World, c.WorldKey}
}

// isLarge is true of a task whose worlds are worth packing, since they take long to make again.
func isLarge(task *worldgen.Task) bool { return task.Generated() && task.Behaviour().SlowToMake }

// keyID is equal for equal keys, and tells nothing else of them.
func keyID(key string) string {
	if key == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("postmortem key id"))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}
