package chartrepo

import (
	"regexp"

	"github.com/hubward/hubward/internal/source"
)

var cacheName = regexp.MustCompile(`^([0-9a-f]{64}\.(tgz|index)\d*|incoming-\d+)$`)

func newCache(dir string) source.Cache { return source.Cache{Dir: dir, Suffix: ".tgz", Own: cacheName} }
