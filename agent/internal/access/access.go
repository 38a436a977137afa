// Package access is an app's one way to its cluster. Applying, lookup, valuesFrom and the keys for decryption go through
// it. It acts as the app's service account if there is one, and knows what no app may be shown.
package access

import (
	"errors"
	"net/http"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/agent/internal/keyring"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Access sends every request under one identity. It is safe for concurrent use.
type Access struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Objects  *apply.Client
	// agent is the agent's namespace.
	agent string
	keys  keyring.Reader
}

// Cluster gives out access over one connection to the API server. It is safe for concurrent use.
type Cluster struct {
	// Own has the agent's rights, for its state, its watches and its safeguards.
	Own *Access

	config *rest.Config
	client *http.Client

	mu       sync.Mutex
	accounts map[v1alpha1.ServiceAccount]*Access
}

// New takes the agent's connection, and the reader of the keys in its namespace.
func New(config *rest.Config, client *http.Client, keys keyring.Reader) (_ *Cluster, err error) {
	c := &Cluster{config: config, client: client, accounts: map[v1alpha1.ServiceAccount]*Access{}}
	c.Own, err = newAccess(config, client, keys)
	return c, err
}

func newAccess(config *rest.Config, client *http.Client, keys keyring.Reader) (*Access, error) {
	a := &Access{agent: keys.Namespace, keys: keys}
	var errs [2]error
	a.Dynamic, errs[0] = newDynamicClient(config, client)
	a.Metadata, errs[1] = metadata.NewForConfigAndClient(config, client)
	a.Objects = apply.NewClient(a.Dynamic)
	return a, errors.Join(errs[:]...)
}

// As returns the access of an app with that account. An app with none has the agent's.
func (c *Cluster) As(account v1alpha1.ServiceAccount) (*Access, error) {
	if account == (v1alpha1.ServiceAccount{}) {
		return c.Own, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.accounts[account]; known != nil {
		return known, nil
	}
	client := *c.client
	client.Transport = newImpersonator(account, c.Own.Metadata, c.client.Transport)
	made, err := newAccess(c.config, &client, c.Own.keys)
	if err != nil {
		return nil, err
	}
	made.Objects = made.Objects.LookingAround(c.Own.Dynamic)
	c.accounts[account] = made
	return made, nil
}
