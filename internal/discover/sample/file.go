package sample

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"path"
	"strings"
)

const plainText = "A sample file.\n"

// File returns small, valid content for a file of this name. An unknown extension gets plain text.
func File(name string) []byte {
	var out bytes.Buffer // writing to it cannot fail
	picture := image.NewGray(image.Rect(0, 0, 16, 16))
	switch strings.ToLower(path.Ext(name)) {
	case ".png":
		_ = png.Encode(&out, picture)
	case ".jpg", ".jpeg":
		_ = jpeg.Encode(&out, picture, nil)
	case ".gif":
		_ = gif.Encode(&out, picture, nil)
	case ".zip":
		archive := zip.NewWriter(&out)
		entry, _ := archive.Create("sample.txt")
		_, _ = entry.Write([]byte(plainText))
		_ = archive.Close()
	case ".gz":
		return Gzip(File(strings.TrimSuffix(name, path.Ext(name))))
	case ".wav":
		return silentWAV()
	case ".mp3":
		// Silent frames of MPEG-1 Layer III, mono, 128 kbit/s at 44.1 kHz.
		return bytes.Repeat(append([]byte{0xff, 0xfb, 0x90, 0xc0}, make([]byte, 413)...), 8)
	case ".pdf":
		return blankPDF()
	case ".json", ".yaml", ".yml":
		return []byte(`{"name": "sample"}` + "\n")
	case ".csv":
		return []byte("id,name\n1,sample\n")
	case ".html":
		return []byte("<!doctype html><title>Sample</title><p>A sample file.</p>\n")
	case ".xml", ".svg":
		return []byte(`<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"/>` + "\n")
	default:
		return []byte(plainText)
	}
	return out.Bytes()
}

// Gzip compresses content.
func Gzip(content []byte) []byte {
	var out bytes.Buffer // writing to it cannot fail
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return out.Bytes()
}

// silentWAV is a tenth of a second of 16-bit mono PCM.
func silentWAV() []byte {
	const rate, size = 8000, 1600
	var out bytes.Buffer
	for _, part := range []any{
		[]byte("RIFF"), uint32(36 + size), []byte("WAVEfmt "), uint32(16), uint16(1), uint16(1),
		uint32(rate), uint32(2 * rate), uint16(2), uint16(16), []byte("data"), uint32(size), make([]byte, size),
	} {
		_ = binary.Write(&out, binary.LittleEndian, part)
	}
	return out.Bytes()
}

func blankPDF() []byte {
	body, table := "%PDF-1.4\n", "xref\n0 4\n0000000000 65535 f \n"
	for i, object := range []string{
		"/Type /Catalog /Pages 2 0 R", "/Type /Pages /Kids [3 0 R] /Count 1",
		"/Type /Page /Parent 2 0 R /MediaBox [0 0 72 72] /Resources << >>",
	} {
		table += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n<< %s >>\nendobj\n", i+1, object)
	}
	return fmt.Appendf(nil, "%s%strailer\n<< /Size 4 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", body, table, len(body))
}
