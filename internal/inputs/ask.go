package inputs

import (
	"context"
	"fmt"
	"time"

	"github.com/hubward/hubward/internal/source"
)

func (w *world) ask(_ context.Context, q question, _ time.Time) answer {
	return answer{err: fmt.Errorf("this build reads git repos only, and no %s", q.kind)}
}

func (w *world) pinnedChart(ctx context.Context, _ source.ChartRef, _ pin) (*source.Chart, error) {
	return nil, w.ask(ctx, question{key: key{kind: kindChart}}, time.Time{}).err
}
