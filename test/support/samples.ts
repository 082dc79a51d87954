import { deflateSync } from 'node:zlib';

/** One transparent pixel. */
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==',
  'base64',
);

export const PDF = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R
/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 45>> stream
BT /F1 12 Tf 20 50 Td (Quarterly plan) Tj ET
endstream endobj
trailer <</Root 1 0 R>>`;

/** A small PDF whose one page inflates to `megabytes` of spaces. */
export function inflatingPdf(megabytes) {
  const page = Buffer.concat([
    Buffer.from('BT /F1 12 Tf 20 50 Td (Quarterly plan) Tj ET'),
    Buffer.alloc(megabytes * 2 ** 20, ' '),
  ]);
  const stream = deflateSync(page);
  const head = `${PDF.slice(0, PDF.indexOf('4 0 obj'))}4 0 obj <</Length ${stream.length}/Filter/FlateDecode>> stream\n`;
  return Buffer.concat([Buffer.from(head), stream, Buffer.from(`\n${PDF.slice(PDF.indexOf('endstream'))}`)]);
}
