package resourceproxy

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/limit"
)

// auditor writes one line for each request, as its answer starts: a shell that stays open for hours is on
// record from its first second.
type auditor struct {
	log      logrus.FieldLogger
	requests *prometheus.CounterVec
	latency  prometheus.Histogram
	open     prometheus.Gauge
}

func newAuditor(log logrus.FieldLogger, registerer prometheus.Registerer) auditor {
	metrics := promauto.With(registerer)
	return auditor{
		log: log,
		requests: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_proxy_requests_total", Help: "Requests to the proxy, by the status code of the answer.",
		}, []string{"code"}),
		latency: metrics.NewHistogram(prometheus.HistogramOpts{
			Name: "hubward_proxy_answer_seconds", Help: "Time until the answer to a proxied request starts.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}),
		open: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "hubward_proxy_requests_open", Help: "Proxied requests under way, watches and sessions included.",
		}),
	}
}

// record leaves out the query, which holds the command line of an exec and whatever a workload takes there.
func (a auditor) record(call *call, r *http.Request, code int) {
	elapsed := time.Since(call.started)
	a.requests.WithLabelValues(strconv.Itoa(code)).Inc()
	a.latency.Observe(elapsed.Seconds())

	fields := logrus.Fields{"code": code, "seconds": elapsed.Round(time.Microsecond).Seconds()}
	set := func(key, value string) {
		if value != "" {
			fields[key] = limit.Clip(value, limit.MessageBytes)
		}
	}
	set("method", r.Method)
	set("path", auditedPath(r.URL.Path))
	set("from", r.RemoteAddr)
	set("user", call.person.Name)
	set("groups", strings.Join(call.person.Groups, ","))
	set("as", call.actAs.GetName())
	set("asGroups", strings.Join(call.actAs.GetGroups(), ","))
	set("cluster", call.cluster)
	set("auditID", call.auditID)
	set("error", call.failure)
	if call.request.RequestInfo != nil {
		set("verb", call.request.Verb)
	}
	a.log.WithFields(fields).Info("Proxy request")
}

// auditedPath drops the part of a path that belongs to a workload, where it may be a secret, as in a webhook's URL.
func auditedPath(path string) string {
	segments := strings.Split(path, "/")
	for i := 2; i < len(segments)-1; i++ {
		kind := segments[i-2]
		if segments[i] == "proxy" && (kind == "pods" || kind == "services" || kind == "nodes") {
			return strings.Join(segments[:i+1], "/")
		}
	}
	return path
}
