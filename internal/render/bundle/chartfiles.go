package bundle

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"github.com/gobwas/glob"

	"github.com/hubward/hubward/internal/data/sops"
)

// othersValues is a reason for a file to be in AreaWithheld.
const othersValues = "is another app's value file, and is not sent to this one"

// optionalFile matters only if a template reads it through .Files.
type optionalFile struct {
	// name is relative to the chart or subchart that has the file.
	name string
	from chartFileOrigin
	read func() ([]byte, error)
}

// chartFileOrigin is a file's place in a directory of the repo, or in the remote chart that is being packed. It is
// zero for a file of a dependency's archive.
type chartFileOrigin struct{ dir, name string }

// addOptional adds the files that the chart may read, and those that these may read in turn if it passes them to tpl.
func (c *chartPacker) addOptional(withhold []string) error {
	for _, full := range withhold {
		c.withhold(full, othersValues)
		delete(c.optional, full)
	}
	for readable := range c.reads.follow {
		for _, full := range slices.Sorted(maps.Keys(c.optional)) {
			if file := c.optional[full]; readable(file.name) {
				delete(c.optional, full)
				if err := c.admit(full, file); err != nil {
					return err
				}
			}
		}
	}
	meant := readMatcher(slices.DeleteFunc(c.reads.patterns, func(read string) bool { return read == anyFile }))
	c.made.Misnamed = slices.DeleteFunc(c.made.Misnamed, func(file misnamedFile) bool { return meant(file.Name) })
	return nil
}

func (c *chartPacker) admit(full string, file optionalFile) error {
	data, err := file.read()
	if err != nil {
		return err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	named := slices.Contains(c.reads.patterns, glob.QuoteMeta(file.name))
	if err := refuseEncrypted(c.pathOf(full, file.from), data); err != nil {
		if named {
			return err
		}
		// Whether a computed name is this one shows only when the chart is rendered.
		c.withhold(full, sops.ErrEncrypted.Error())
		return nil
	}
	c.reads.add(file.name, data)
	c.add(AreaChart, full, data)
	if from := file.from; from.dir != "" {
		c.made.Readable = append(c.made.Readable, readableFile{
			Full: full, Dir: from.dir, Name: from.name, Remote: c.chart != nil, Named: named, LikeValues: c.likeValues(from.name, data),
		})
	}
	return nil
}

func (c *chartPacker) withhold(full, reason string) {
	c.add(AreaWithheld, full, []byte(reason))
	c.made.Withholds = true
}

// pathOf names a file of the chart for people.
func (c *chartPacker) pathOf(full string, from chartFileOrigin) string {
	if from.dir == "" {
		return path.Join(c.root, full)
	}
	return path.Join(from.dir, from.name)
}
