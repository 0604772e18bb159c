package worldgen

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Settings overrides some of a breach task's presets. It comes from NewSettings, and reads as in
// "days=10 hosts=3". The zero value overrides nothing.
type Settings string

// Setting is one thing that Settings can override.
type Setting struct {
	Name, Summary string
	Least, Most   int
}

// The names of the settings.
const (
	budgetSetting    = "budget"
	cleanSetting     = "clean"
	daysSetting      = "days"
	footholdsSetting = "footholds"
	hostsSetting     = "hosts"
	intrudersSetting = "intruders"
	lossSetting      = "loss"
	noiseSetting     = "noise"
)

var knownSettings = []Setting{
	{budgetSetting, "The actions that an episode may take", 10, 500},
	{cleanSetting, "The percentage of sites that are clean", 0, 100},
	{daysSetting, "The days that the records cover", 3, 60},
	{footholdsSetting, "The least number of footholds on a compromised site", 1, 24},
	{hostsSetting, "The hosts of a site", 1, 8},
	{intrudersSetting, "The unrelated intruders on a compromised site", 1, 3},
	{lossSetting, "The chance, as a percentage, that a host has lost each kind of record", 0, 100},
	{noiseSetting, "The amount of harmless work and traffic, as a percentage of the task's own", 25, 200},
}

// KnownSettings lists what can be overridden, by name.
func KnownSettings() []Setting { return slices.Clone(knownSettings) }

// NewSettings checks values against their limits. A name may be in any letter case.
func NewSettings(values map[string]int) (Settings, error) {
	checked := map[string]int{}
	for _, given := range slices.Sorted(maps.Keys(values)) {
		setting, err := findSetting(given)
		if err != nil {
			return "", err
		}
		value := values[given]
		if value < setting.Least || value > setting.Most {
			return "", fmt.Errorf("the setting %s is %d; it must be from %d to %d", setting.Name, value, setting.Least, setting.Most)
		}
		if _, repeated := checked[setting.Name]; repeated {
			return "", fmt.Errorf("the setting %s is given twice", setting.Name)
		}
		checked[setting.Name] = value
	}
	var items []string
	for _, name := range slices.Sorted(maps.Keys(checked)) {
		items = append(items, name+"="+strconv.Itoa(checked[name]))
	}
	return Settings(strings.Join(items, " ")), nil
}

func findSetting(name string) (Setting, error) {
	var valid []string
	for _, setting := range knownSettings {
		if strings.EqualFold(setting.Name, strings.TrimSpace(name)) {
			return setting, nil
		}
		valid = append(valid, setting.Name)
	}
	return Setting{}, fmt.Errorf("unknown setting %.80q; valid settings: %s", name, strings.Join(valid, ", "))
}

// Values gives the settings by name, or nil if there are none.
func (s Settings) Values() map[string]int {
	if s == "" {
		return nil
	}
	values := map[string]int{}
	for item := range strings.FieldsSeq(string(s)) {
		name, digits, _ := strings.Cut(item, "=")
		values[name], _ = strconv.Atoi(digits) // validate refuses text that NewSettings did not write
	}
	return values
}

func (s Settings) validate(task *Task) error {
	if s == "" {
		return nil
	}
	if !task.Behaviour().AsksRemedies {
		return fmt.Errorf("%s takes no settings; the breach tasks do", task)
	}
	if made, err := NewSettings(s.Values()); err != nil || made != s {
		return errors.New("settings must come from NewSettings")
	}
	return nil
}

// Budget gives the actions that an episode of the world may take.
func (id ID) Budget() int {
	if budget, overridden := id.Settings.Values()[budgetSetting]; overridden {
		return budget
	}
	return id.Task.Budget
}

// TaskAsPlayed is the Task of the ID's world: its own, or a copy of that with another budget.
func (id ID) TaskAsPlayed() *Task {
	if id.Budget() == id.Task.Budget {
		return id.Task
	}
	task := *id.Task
	task.Budget = id.Budget()
	return &task
}
