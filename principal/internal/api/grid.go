package api

import (
	"net/http"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/http/httpguts"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (s *Server) getGrid(c *call) error {
	if httpguts.HeaderValuesContainsToken(c.Header["Accept-Encoding"], "gzip") {
		packed := &gzipResponse{ResponseWriter: c.w}
		defer packed.close()
		c.w = packed
	}
	return answerOrWatch(s, c, func() (*v1alpha1.FleetGrid, error) {
		rights := s.rights(c)
		filter, err := rights.filter(false)
		if err != nil {
			return nil, err
		}
		grid := rights.view.Grid(filter, time.Now())
		if grid.Projects, grid.ByProject = s.projects.of(rights.view), filter.Team != nil; filter.Visible != nil {
			grid.Projects = rights.view.ProjectsSeen(filter)
		}
		return grid, nil
	})
}

// gzipResponse compresses from the first write on, so that an error before it can still be sent plainly.
type gzipResponse struct {
	http.ResponseWriter
	stream *gzip.Writer
}

func (g *gzipResponse) Write(content []byte) (int, error) {
	if g.stream == nil {
		g.Header().Set("Content-Encoding", "gzip")
		g.stream = gzip.NewWriter(g.ResponseWriter)
	}
	written, err := g.stream.Write(content)
	if err != nil {
		return written, err
	}
	// Each write is a whole answer of a watch.
	return written, g.stream.Flush()
}

func (g *gzipResponse) Unwrap() http.ResponseWriter { return g.ResponseWriter }

func (g *gzipResponse) close() {
	if g.stream != nil {
		_ = g.stream.Close() // It fails only if the client has gone.
	}
}
