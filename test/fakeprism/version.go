package fakeprism

import (
	"cmp"
	"net/http"
	"strings"

	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
)

// release is a Prism Central's version, and that of the newest v4 API that it has. The zero value is 7.5.
type release struct{ version, api string }

// Downgrade makes this an older Prism Central, such as 2024.3 with v4.0 or 7.3 with v4.1.
func (s *Server) Downgrade(version, api string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release = release{version, api}
	s.clusters[0].Config.BuildInfo.Version = &version
}

func (s *Server) apiVersion(*http.Request) (reply, error) {
	return found(cmp.Or(s.release.api, "v4.2"), ""), nil
}

// gateway serves an older release's paths from the handlers of v4.2, but for the policies, which came with that.
func (s *Server) gateway(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		api := s.release.api
		s.mu.Unlock()
		if api == "" {
			next.ServeHTTP(w, r)
			return
		}
		if strings.Contains(r.URL.Path, "/v4.2/") || strings.Contains(r.URL.Path, "/policies/") {
			unknownPath(w)
			return
		}
		current := r.Clone(r.Context())
		current.URL.Path, current.URL.RawPath = strings.Replace(r.URL.Path, "/"+api+"/", "/v4.2/", 1), ""
		next.ServeHTTP(w, current)
		r.Pattern = current.Pattern
	})
}

func unknownPath(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusNotFound)
	_, _ = w.Write([]byte(`{"message": "The requested URL was not found on the server."}`)) // a client that left needs no answer
}

// listClustersV3 is where every Prism Central tells its version.
func (s *Server) listClustersV3(*http.Request) (reply, error) {
	var entities []object
	for _, c := range s.clusters {
		function, version := c.Config.ClusterFunction[0], *c.Config.BuildInfo.Version
		build := version
		if function == clusterconfig.CLUSTERFUNCTIONREF_PRISM_CENTRAL {
			build = "pc"
		}
		entities = append(entities, object{
			"metadata": object{"kind": "cluster", "uuid": *c.ExtId},
			"status": object{"name": *c.Name, "state": "COMPLETE", "resources": object{"network": object{}, "config": object{
				"service_list": []string{function.GetName()},
				"software_map": object{"NOS": object{"software_type": "NOS", "status": "INSTALLED", "version": version}},
				"build":        object{"build_type": "release", "version": build, "full_version": "el8.5-release-" + version, "commit_id": "0", "short_commit_id": "0"},
			}}},
		})
	}
	return reply{status: http.StatusOK, body: object{"api_version": "3.1", "metadata": object{"kind": "cluster", "total_matches": len(entities)}, "entities": entities}}, nil
}
