package evidence

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxDeleted bounds the listing of one volume.
const maxDeleted = 200_000

// Deleted lists what The Sleuth Kit finds of deleted files, as lines of a bodyfile whose paths start with a
// prefix. With an error, they are those that were found before it.
func (v *Volume) Deleted(prefix string) (lines []string, err error) {
	sector, isPartition := strings.CutPrefix(cmp.Or(v.found.Name, "sector-0"), "sector-")
	switch {
	case !strings.HasPrefix(v.Type, "ext"):
		return nil, fmt.Errorf("they can be listed only for ext file systems, and this one is %s; use a recovery tool for that file system", v.Type)
	case !isPartition || len(v.found.Paths) > 0:
		return nil, errors.New("they cannot be listed inside LVM or RAID; to list them, export the volume as a raw image and analyse that")
	case !slices.Contains([]string{"raw", "split raw", "E01"}, v.format):
		return nil, fmt.Errorf("they can be listed only for raw and E01 images, and this one is %s; to list them, make a raw copy with qemu-img convert -O raw and analyse that", v.format)
	}
	image, err := v.Image.ImageArguments()
	if err != nil {
		return nil, err
	}
	listing := v.Image.set.stream(SleuthKit("fls"), append([]string{"-r", "-d", "-m", prefix, "-o", sector}, image...)...)
	defer listing.Close()
	scanner := bufio.NewScanner(listing)
	for scanner.Scan() {
		if len(lines) == maxDeleted {
			return lines, fmt.Errorf("there are over %d", maxDeleted)
		}
		if entry, ok := ParseBodyLine(scanner.Text()); ok && entry.Deleted {
			lines = append(lines, scanner.Text())
		}
	}
	return lines, scanner.Err()
}
