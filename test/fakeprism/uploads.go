package fakeprism

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/google/uuid"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
)

// The v3 API makes an empty image first, and takes its bytes after that.

func imageV3(image *content.Image, tasks any) object {
	return object{
		"api_version": "3.1", "metadata": object{"kind": "image", "uuid": *image.ExtId},
		"status": object{"name": *image.Name, "resources": object{}, "execution_context": object{"task_uuid": tasks}},
	}
}

func (s *Server) createImageV3(r *http.Request) (reply, error) {
	var intent struct {
		Spec struct {
			Name, Description string
			Resources         struct {
				Type     string                  `json:"image_type"`
				Clusters []struct{ UUID string } `json:"initial_placement_ref_list"`
			}
		}
	}
	err := json.NewDecoder(r.Body).Decode(&intent)
	if resources := intent.Spec.Resources; err != nil || resources.Type != "DISK_IMAGE" || len(resources.Clusters) != 1 {
		return reply{}, invalid("the simulator takes a disk image for one cluster")
	}
	if _, err := byID(s.clusters, "cluster", intent.Spec.Resources.Clusters[0].UUID); err != nil {
		return reply{}, err
	}
	image := content.NewImage()
	image.ExtId, image.Name, image.Description, image.Type = new(uuid.NewString()), &intent.Spec.Name, &intent.Spec.Description, content.IMAGETYPE_DISK_IMAGE.Ref()
	task := s.queue(CreateImage, entity{relImage, *image.ExtId, *image.Name}, func() error {
		s.images = append(s.images, image)
		return nil
	})
	return reply{status: http.StatusAccepted, body: imageV3(image, task)}, nil
}

func (s *Server) getImageV3(r *http.Request) (reply, error) {
	image, err := byID(s.images, "image", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	tasks := []string{}
	for id, t := range s.tasks {
		if t.entity.id == *image.ExtId && t.operation == UploadImage {
			tasks = append(tasks, id)
		}
	}
	return reply{status: http.StatusOK, body: imageV3(image, tasks)}, nil
}

// uploadImage succeeds whatever the bytes are. Only its task finds fault with them.
func (s *Server) uploadImage(r *http.Request) (reply, error) {
	image, err := byID(s.images, "image", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	hash := sha256.New()
	if n, err := io.Copy(hash, r.Body); err != nil || n != r.ContentLength || image.SizeBytes != nil || r.Header.Get("Content-Type") != "application/octet-stream" {
		return reply{}, invalid("an image takes one octet stream, of a stated length")
	}
	sum, stated := hex.EncodeToString(hash.Sum(nil)), r.Header.Get("X-Nutanix-Checksum-Type")+" "+r.Header.Get("X-Nutanix-Checksum-Bytes")
	s.queue(UploadImage, entity{relImage, *image.ExtId, *image.Name}, func() error {
		if stated != "SHA_256 "+sum {
			return errors.New("the checksum does not match")
		}
		image.SizeBytes, s.pulled[*image.Name] = new(int64(ImageSize)), sum
		return nil
	})
	return reply{status: http.StatusOK}, nil
}
