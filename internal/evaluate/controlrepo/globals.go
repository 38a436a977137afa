package controlrepo

import (
	"strconv"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// GlobalProject is an AppProject whose entries are added to those that a selector matches.
type GlobalProject struct {
	Name     string
	Selector values.Selector
}

func (c *Config) parseGlobalProjects() error {
	for i, written := range c.GlobalProjects {
		field := "spec.globalProjects." + strconv.Itoa(i)
		if written.ProjectName == "" {
			return document.FieldErrorf(field, "needs a projectName")
		}
		selector, err := values.NewSelector(&written.LabelSelector)
		if err != nil {
			return document.FieldErrorf(field+".labelSelector", "%v", err)
		}
		c.Globals = append(c.Globals, GlobalProject{written.ProjectName, selector})
	}
	return nil
}
