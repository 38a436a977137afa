// Package resourceproxy is both HTTP ends of the proxy that takes kubectl to a cluster.
//
// The Front runs in the principal. It decides who the caller is and whether they may reach the cluster, and
// forwards the request as HTTP/1.1 over a tunnel. The Back runs in the agent. It applies the limits that the
// cluster's owner chose, and forwards the request to the API server as the caller. Neither reads a body.
package resourceproxy
