/* A throwaway certificate authority. Its key stays in memory, and its certificate is a temporary
 * file, for one program to trust. */
#pragma once

#include "common/error.h"

#include <gnutls/gnutls.h>

struct authority;

struct authority *authority_make(struct error *error);

/* Removes the file too. */
void authority_free(struct authority *authority);

/* Of the certificate, in PEM. */
const char *authority_path(const struct authority *authority);

/* A server's certificate and key for a name or a numeric address, or NULL. The caller frees it. */
gnutls_certificate_credentials_t authority_certify(const struct authority *authority,
                                                   const char *host);
