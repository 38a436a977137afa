package argo

import (
	"context"
	"fmt"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (r *run) plugin(ctx context.Context, spec *pluginSpec) ([]row, error) {
	items, err := r.Plugin(ctx, v1alpha1.PluginGenerator{ConfigMapRef: spec.ConfigMapRef, Input: spec.Input, RequeueAfterSeconds: spec.RequeueAfterSeconds})
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(items))
	for i, item := range items {
		label := fmt.Sprintf("row %d of plugin %s", i+1, spec.ConfigMapRef.Name)
		if item.Map() == nil {
			return nil, fmt.Errorf("%s must be a map, not %s", label, values.Describe(item.Value))
		}
		if item, err = asYAML11(item, nil); err != nil {
			return nil, err
		}
		rows[i] = row{label, r.content(item.Map())}
		// Flat templates cannot reach the input in Argo CD either.
		if r.goTemplate {
			rows[i].keys["generator"] = values.Map{"input": values.Map{"parameters": mapWithFloats(spec.Input.Parameters)}}
		}
	}
	return rows, nil
}
