package repoaccess

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Signer returns the key to log in with over SSH, if there is one and also a way to know the server.
func (c Credential) Signer() (ssh.Signer, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	if c.SSHKey == "" || c.KnownHosts == "" && !c.TrustsAnyServer() {
		c.Username, c.Password = "", ""
		return nil, fmt.Errorf("SSH needs sshPrivateKey in a repository Secret, and knownHosts there or the ConfigMap %s (%s)", KnownHostsConfigMap, c.Origin())
	}
	signer, err := ssh.ParsePrivateKey([]byte(strings.ReplaceAll(c.SSHKey, "\r", "") + "\n"))
	if err != nil {
		return nil, fmt.Errorf("sshPrivateKey in Secret %s is not a private key without a passphrase", cmp.Or(c.Inherited, c.Secret))
	}
	return signer, nil
}
