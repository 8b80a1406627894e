package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"hash/crc32"
	"time"
)

// modified is fixed, so that the same binaries give the same packages.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func tarball(name, prefix string, files ...file) file {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: prefix + f.name, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: modified}
		must(archive.WriteHeader(header))
		_, err := archive.Write(f.content)
		must(err)
	}
	must(archive.Close())
	must(compressed.Close())
	return file{name, 0o644, out.Bytes()}
}

// zipped puts each entry's size before it, since PyPI refuses the data descriptors that zip.Writer.Create leaves.
func zipped(name string, files ...file) file {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range files {
		compressed := deflate(f.content)
		header := &zip.FileHeader{
			Name: f.name, Method: zip.Deflate, ReaderVersion: 20, CRC32: crc32.ChecksumIEEE(f.content),
			CompressedSize64: uint64(len(compressed)), UncompressedSize64: uint64(len(f.content)),
		}
		header.SetMode(f.mode)
		header.SetModTime(modified) //nolint:staticcheck // CreateRaw ignores Modified
		entry, err := archive.CreateRaw(header)
		must(err)
		_, err = entry.Write(compressed)
		must(err)
	}
	must(archive.Close())
	return file{name, 0o644, out.Bytes()}
}

func deflate(content []byte) []byte {
	var out bytes.Buffer
	writer, err := flate.NewWriter(&out, flate.DefaultCompression)
	must(err)
	_, err = writer.Write(content)
	must(err)
	must(writer.Close())
	return out.Bytes()
}
