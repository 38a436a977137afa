package generator

import (
	"errors"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// Cluster is an entry of the cluster map.
type Cluster struct {
	// Keys has the cluster's name as "cluster".
	Keys values.Map
	// Written is the entry in each file that has it, in order.
	Written []*document.Node
	// Err is ErrBrokenCluster if the entry cannot be used. Keys then has the name alone.
	Err error
}

// ErrBrokenCluster stands for a cluster's faulty entry, whose problem the map has already reported.
var ErrBrokenCluster = errors.New("the cluster's entry in the cluster map has an error")

// clusters gives the same list to every generator of a dialect.
func (r *run) clusters() ([]*Row, error) {
	return r.clusterRows.Get(r.dialect.Name, func() ([]*Row, error) {
		rows := make([]*Row, 0, len(r.Clusters))
		for _, name := range slices.Sorted(maps.Keys(r.Clusters)) {
			rows = append(rows, clusterRow(r.dialect, name, r.Clusters[name]))
		}
		return rows, nil
	})
}

func clusterRow(dialect *Dialect, name string, cluster *Cluster) *Row {
	label := "cluster " + name
	switch {
	case cluster.Err != nil && dialect.AllOrNothing:
		return failedRow(label, nil, cluster.Err)
	case cluster.Err != nil:
		return failedRow(label, cluster.Keys, cluster.Err)
	}
	described := dialect.Cluster(name, cluster)
	row := newRow(label, described.Keys, described.Origins...)
	if described.Labels != nil {
		row.own.cluster = &described
	}
	return row
}

// flatList gives one row that lists the others, if the generator asks for that. Only Argo CD's documents have the field.
func flatList(g *Generator, spec any, rows []*Row) []*Row {
	written, _ := spec.(values.Map)
	var options struct {
		FlatList bool `json:"flatList"`
	}
	if err := document.Decode(written, &options); err != nil {
		return failure(g.node.Blame(err))
	} else if !options.FlatList {
		return rows
	}
	if failed := worstFailure(rows); failed != nil {
		return []*Row{failed}
	}
	list := make([]any, len(rows))
	for i, row := range rows {
		var err error
		if list[i], err = row.Keys(); err != nil {
			return failure(err)
		}
	}
	return []*Row{newRow("all clusters", values.Map{"clusters": list})}
}
