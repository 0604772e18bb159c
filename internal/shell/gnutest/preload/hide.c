// Leaves the inodes named in HIDDEN_INODES out of every listing. They can still be opened by name.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <ftw.h>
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

// getcap walks with nftw, which reads folders inside the C library, out of reach of the functions above.
typedef int (*visitor)(const char *, const struct stat64 *, int, struct FTW *);
static visitor visit;

static int visit_unless_hidden(const char *path, const struct stat64 *stat, int type, struct FTW *where) {
  return is_hidden(stat->st_ino) ? FTW_SKIP_SUBTREE : visit(path, stat, type, where);
}

int nftw64(const char *path, visitor given, int descriptors, int flags) {
  int (*next)(const char *, visitor, int, int) = dlsym(RTLD_NEXT, "nftw64");
  visit = given;
  return next(path, visit_unless_hidden, descriptors, flags | FTW_ACTIONRETVAL);
}

int nftw(const char *path, __nftw_func_t given, int descriptors, int flags) {
  return nftw64(path, (visitor)given, descriptors, flags);
}
