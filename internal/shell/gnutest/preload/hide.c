// Leaves the inodes named in HIDDEN_INODES out of every listing. They can still be opened by name.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>

static int is_hidden(ino_t inode) {
  char *rest = getenv("HIDDEN_INODES");
  while (rest && *rest) {
    if (strtoull(rest, &rest, 10) == inode) return 1;
  }
  return 0;
}

struct dirent *readdir(DIR *dir) {
  struct dirent *(*next)(DIR *) = dlsym(RTLD_NEXT, "readdir");
  struct dirent *entry;
  do {
    entry = next(dir);
  } while (entry && is_hidden(entry->d_ino));
  return entry;
}

struct dirent64 *readdir64(DIR *dir) { return (struct dirent64 *)readdir(dir); }
