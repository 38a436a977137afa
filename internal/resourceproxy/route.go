package resourceproxy

import (
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/kube/apistatus"
)

const clustersPrefix = "/clusters/"

// route returns the cluster that a URL leads to, and the URL on that cluster. It splits the path as it was
// sent, so an encoded slash never ends the name, and the rest keeps its encoding.
func route(requested *url.URL, tokenCluster string) (string, *url.URL, error) {
	cluster, path := tokenCluster, requested.EscapedPath()
	if rest, prefixed := strings.CutPrefix(path, clustersPrefix); prefixed {
		cluster, rest, _ = strings.Cut(rest, "/")
		path = "/" + rest
	} else if cluster == "" {
		return "", nil, apistatus.Errorf(http.StatusNotFound,
			"neither the path nor the token names a cluster: start the path with %sNAME", clustersPrefix)
	}
	if len(validation.IsDNS1123Subdomain(cluster)) > 0 {
		return "", nil, unknownCluster(cluster)
	}
	decoded, err := url.PathUnescape(path)
	if err != nil || !strings.HasPrefix(path, "/") {
		return "", nil, apierrors.NewBadRequest("the request has no valid path")
	}
	return cluster, &url.URL{Path: decoded, RawPath: path, RawQuery: requested.RawQuery}, nil
}

// confineRedirect keeps a redirect within its cluster. Kubernetes clients send their token wherever they are
// redirected, so a cluster could otherwise collect it, or spend it on another cluster.
func confineRedirect(response *http.Response, cluster string, target *url.URL) error {
	location := response.Header.Get("Location")
	if response.StatusCode/100 != 3 || location == "" {
		return nil
	}
	next, err := target.Parse(location)
	if err != nil || next.Scheme != "" || next.Host != "" || hasDotSegment(next.Path) {
		return apistatus.Errorf(http.StatusBadGateway, "cluster %q answered with a redirect that leads out of the cluster", cluster)
	}
	response.Header.Set("Location", clustersPrefix+cluster+next.String())
	return nil
}
