package webfile

import (
	"regexp"

	"github.com/hubward/hubward/internal/source"
)

var cacheName = regexp.MustCompile(`^[0-9a-f]{64}\.blob\d*$`)

func newCache(dir string) source.Cache {
	return source.Cache{Dir: dir, Suffix: ".blob", Own: cacheName}
}
