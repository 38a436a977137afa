package localfleet

import (
	"context"
	"fmt"
	"path/filepath"
)

// pollInterval spares tests a webhook for the repos and charts that they serve on loopback.
const pollInterval = "100ms"

// Principal is one replica.
type Principal struct {
	Server
	// Address is the replica's own, behind any relay.
	Address  string
	CacheDir string
}

// StartPrincipals starts every replica that is not running.
func (f *Fleet) StartPrincipals(ctx context.Context) error {
	for _, principal := range f.Principals {
		if principal.Running() {
			continue
		}
		if err := principal.Up(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) addPrincipals() (err error) {
	for replica := range f.Replicas {
		if err := f.addPrincipal(fmt.Sprintf("principal-%d", replica)); err != nil {
			return err
		}
	}
	f.Address = f.Principals[0].Address
	if f.Relayed {
		if f.Relay, err = f.startRelay(); err != nil {
			return err
		}
		f.Address = f.Relay.Address()
	}
	for _, principal := range f.Principals {
		principal.Args = append(principal.Args, "--address", f.Address)
		principal.Args = append(principal.Args, f.PrincipalFlags...)
	}
	return nil
}

func (f *Fleet) addPrincipal(name string) (err error) {
	principal := &Principal{CacheDir: filepath.Join(f.Dir, name+"-cache")}
	if principal.Address, err = f.reserveAddress(); err != nil {
		return err
	}
	principal.Server, err = f.newServer(name, "principal", "--kubeconfig", f.HubKubeconfig, "--repo", f.Repo,
		"--poll-interval", pollInterval, "--cache-dir", principal.CacheDir, "--listen", principal.Address)
	if err != nil {
		return err
	}
	if f.Replicas > 1 {
		principal.Args = append(principal.Args, "--peer-address", principal.Address)
	}
	f.Principals = append(f.Principals, principal)
	return nil
}
