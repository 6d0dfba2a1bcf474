package nutanix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	imagesPathV3 = "nutanix/v3/images"
	uploadLimit  = 6 * time.Hour
	// uploaded begins the description of each image that Upload makes.
	uploaded = "hcilab's golden image, with the SHA-256 "
)

// Stored is an image in Prism Central.
type Stored struct {
	Name     string `json:"name"`
	SHA256   string `json:"sha256"`
	Bytes    int64  `json:"bytes"`
	Uploaded bool   `json:"uploaded"` // false if Prism Central had it already
}

type listedImage struct {
	ExtID, Name, Description string
	SizeBytes                int64
}

// Upload sends the image to Prism Central, so that no URL is needed. An empty name gives one that holds its hash.
// It uses the v3 API: the v4 API's way, through Objects Lite, takes no API key and is refused on some installations.
func (i *Image) Upload(ctx context.Context, c *Client, cluster, name string) (Stored, error) {
	stored := Stored{Name: cmp.Or(name, "hcilab-"+i.SHA256[:12]), SHA256: i.SHA256, Bytes: i.Size}
	description := uploaded + i.SHA256
	clusterID, err := c.clusterID(ctx, cluster)
	if err != nil {
		return stored, err
	}
	named := func() ([]listedImage, error) {
		return List[listedImage](ctx, c, imagesPath, Where("name", stored.Name))
	}
	present, err := named()
	if err != nil {
		return stored, err
	}
	for _, image := range present {
		switch {
		case image.Description != description || image.Name != stored.Name:
			return stored, fmt.Errorf("another image is named %s (%s); rename it", stored.Name, image.ExtID)
		case image.SizeBytes > 0:
			return stored, nil
		}
		// An upload that was cut off left it empty.
		if err := c.do(ctx, http.MethodDelete, imagesPath+"/"+image.ExtID, "", nil); err != nil {
			return stored, err
		}
	}

	type object = map[string]any
	id, err := c.doV3(ctx, http.MethodPost, imagesPathV3, object{
		"metadata": object{"kind": "image"},
		"spec": object{"name": stored.Name, "description": description, "resources": object{
			"image_type":                 "DISK_IMAGE",
			"initial_placement_ref_list": []object{{"kind": "cluster", "uuid": clusterID}},
		}},
	})
	if err != nil {
		return stored, err
	}
	if err := i.fill(ctx, c, id); err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		return stored, errors.Join(err, about("cannot delete the unfinished image "+stored.Name, c.do(cleanup, http.MethodDelete, imagesPath+"/"+id, "", nil)))
	}
	stored.Uploaded = true
	// Terraform will look for it through the v4 API.
	return stored, settle(ctx, func() (string, error) {
		if present, err := named(); err != nil || len(present) > 0 && present[0].SizeBytes > 0 {
			return "", err
		}
		return "Prism Central does not list " + stored.Name + " with its content", nil
	})
}

// fill sends the bytes, and waits for the task that checks and converts them.
func (i *Image) fill(ctx context.Context, c *Client, id string) error {
	if err := c.call(ctx, http.MethodPut, imagesPathV3+"/"+id+"/file", i, nil); err != nil {
		return err
	}
	_, err := c.doV3(ctx, http.MethodGet, imagesPathV3+"/"+id, nil)
	return err
}

// DeleteImage removes what Upload made under a name, if anything, and leaves anybody else's image of that name.
func (c *Client) DeleteImage(ctx context.Context, name string) error {
	present, err := List[listedImage](ctx, c, imagesPath, Where("name", name))
	for _, image := range present {
		if image.Name == name && strings.HasPrefix(image.Description, uploaded) {
			err = errors.Join(err, c.do(ctx, http.MethodDelete, imagesPath+"/"+image.ExtID, "", nil))
		}
	}
	return err
}
