package localcluster

import (
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Context is one entry of a kubeconfig.
type Context struct {
	Name      string
	Namespace string
	Config    *rest.Config
}

// WriteKubeconfig writes a self-contained kubeconfig whose current context is the first.
func WriteKubeconfig(path string, contexts ...Context) error {
	file := clientcmdapi.NewConfig()
	for _, entry := range contexts {
		if file.CurrentContext == "" {
			file.CurrentContext = entry.Name
		}
		config := entry.Config
		file.Clusters[entry.Name] = &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
		file.AuthInfos[entry.Name] = &clientcmdapi.AuthInfo{
			ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken,
		}
		file.Contexts[entry.Name] = &clientcmdapi.Context{Cluster: entry.Name, AuthInfo: entry.Name, Namespace: entry.Namespace}
	}
	return clientcmd.WriteToFile(*file, path)
}
